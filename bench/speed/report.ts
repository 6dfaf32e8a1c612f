export function percentile(values: number[], share: number): number {
  return values.toSorted((first, second) => first - second)[Math.floor((values.length - 1) * share)] ?? Number.NaN;
}

export interface Row {
  work: string;
  figure: string;
  baseline: string;
  outcome: string;
  isMet: boolean;
}

export const ms = (value: number): string => `${value.toPrecision(3)} ms`;
export const times = (ratio: number): string => `${ratio.toFixed(2)}×`;

export function printRow({ work, figure, baseline, outcome, isMet }: Row): void {
  console.log(`${isMet ? "met   " : "MISSED"}  ${work}: ${figure}, beside ${baseline}. ${outcome}`);
  if (!isMet) process.exitCode = 1;
}
