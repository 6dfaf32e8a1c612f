import type { ReactElement } from "react";
import { Link } from "wouter";
import { formatTime } from "../ui/time.tsx";

const HEIGHT = 100;

export interface Span {
  start: number;
  stepMs: number;
  steps: number;
}

interface ChartProps<Point> {
  label: string;
  span: Span;
  points: Point[];
  /** Stacked from the bottom. `tone` names a colour. */
  layers: { name: string; tone: string; value: (point: Point) => number | null }[];
  format?: (value: number) => string;
}

/** Bars over time. A step with no point stays empty, so that quiet periods look quiet. */
export function BarChart<Point extends { time: string }>({
  label,
  span,
  points,
  layers,
  format = String,
}: ChartProps<Point>): ReactElement {
  const heightOf = (point: Point, upTo = layers.length): number =>
    layers.slice(0, upTo).reduce((sum, { value }) => sum + (value(point) ?? 0), 0);
  const top = Math.max(...points.map((point) => heightOf(point)), 0);
  const scale = HEIGHT / (top || 1);
  return (
    <figure className="chart">
      <span className="axis">{top > 0 ? format(top) : "Nothing in this period"}</span>
      <svg viewBox={`0 0 ${span.steps} ${HEIGHT}`} preserveAspectRatio="none" role="img" aria-label={label}>
        {points.map((point) => (
          <g key={point.time}>
            <title>{`${formatTime(point.time)}: ${layers.map(({ name, value }) => `${name} ${format(value(point) ?? 0)}`).join(", ")}`}</title>
            {layers.map(({ name, tone, value }, index) => (
              <rect
                key={name}
                className={tone}
                x={Math.floor((Date.parse(point.time) - span.start) / span.stepMs) + 0.1}
                y={HEIGHT - heightOf(point, index + 1) * scale}
                width={0.8}
                height={(value(point) ?? 0) * scale}
              />
            ))}
          </g>
        ))}
      </svg>
      <figcaption className="axis">
        <span>{formatTime(span.start)}</span>
        {layers.map(({ name, tone }) => (
          <span key={name} className={`legend ${tone}`}>
            {name}
          </span>
        ))}
        <span>now</span>
      </figcaption>
    </figure>
  );
}

interface RankingProps {
  rows: { name: string; href: string; allow?: number; ask: number; block: number }[];
}

export function Ranking({ rows }: RankingProps): ReactElement {
  const top = Math.max(1, ...rows.map(({ allow = 0, ask, block }) => allow + ask + block));
  if (rows.length === 0) return <p className="muted">Nothing in this period.</p>;
  return (
    <ul className="ranking">
      {rows.map(({ name, href, allow = 0, ask, block }) => (
        <li key={name}>
          <Link href={href}>{name}</Link>
          <svg
            viewBox={`0 0 ${top} 1`}
            preserveAspectRatio="none"
            role="img"
            aria-label={`${allow > 0 ? `${allow} allowed, ` : ""}${ask} asked, ${block} blocked`}
          >
            <rect className="good" width={allow} height={1} />
            <rect className="warn" x={allow} width={ask} height={1} />
            <rect className="bad" x={allow + ask} width={block} height={1} />
          </svg>
          <span>{(allow + ask + block).toLocaleString("en")}</span>
        </li>
      ))}
    </ul>
  );
}
