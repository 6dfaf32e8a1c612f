/** Prints a figure, and fails the run where it misses its target. */
export function report(figure: string, isMet: boolean): void {
  console.log(isMet ? figure : `${figure}  MISSED`);
  if (!isMet) process.exitCode = 1;
}
