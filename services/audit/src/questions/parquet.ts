import { ByteWriter, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import type { Chunks } from "#bus";
import type { Row } from "../chain/row.ts";

interface ColumnType {
  element: Partial<SchemaElement>;
  convert(value: string | number): unknown;
}

const TEXT: ColumnType = { element: { type: "BYTE_ARRAY", converted_type: "UTF8" }, convert: String };
const TIME: ColumnType = {
  element: { type: "INT64", converted_type: "TIMESTAMP_MILLIS" },
  convert: (value) => new Date(value),
};
const TYPES: Partial<Record<keyof Row, ColumnType>> = {
  seq: { element: { type: "INT64" }, convert: BigInt },
  version: { element: { type: "INT32" }, convert: Number },
  time: TIME,
  recorded: TIME,
};

/** Each page becomes a row group and leaves at once. The embedded engine could only build the file whole, in memory. */
export async function* asParquet(pages: AsyncIterable<Row[]>, names: (keyof Row)[]): Chunks {
  const columns = names.map((name) => ({ name, ...(TYPES[name] ?? TEXT) }));
  const schema: SchemaElement[] = [
    { name: "events", num_children: columns.length },
    ...columns.map(({ name, element }) => ({ name, repetition_type: "REQUIRED" as const, ...element })),
  ];
  const writer = new ByteWriter();
  const file = new ParquetWriter({ writer, schema, statistics: false });
  const written = (): Uint8Array => {
    const bytes = new Uint8Array(writer.getBuffer());
    writer.index = 0;
    return bytes;
  };
  for await (const rows of pages) {
    const columnData = columns.map(({ name, convert }) => ({ name, data: rows.map((row) => convert(row[name])) }));
    await file.write({ columnData, rowGroupSize: rows.length });
    yield written();
  }
  await file.finish();
  yield written();
}
