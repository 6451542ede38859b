/** Reads a float as Go writes it. */
export function parseFloat64(text: string): number {
  const number = Number(text.replace(/Inf$/, 'Infinity'));
  if (text === 'NaN' || (text.trim() && !Number.isNaN(number))) return number;
  throw new Error('The reply has a sample that is not a number');
}

/** The fewest digits that give the number back, with no exponent, as Argo shows samples. */
export function decimal(number: number): string {
  if (Math.abs(number) === Infinity) return number > 0 ? '+Inf' : '-Inf';
  return number.toLocaleString('en-US', { useGrouping: false, maximumSignificantDigits: 21 });
}
