const powersOfTen: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const quantity =
  /^([+-]?)(?=\.?\d)(\d{0,32})(?:\.(\d{0,32}))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;

/**
 * One spelling for each amount, so that `0.5` equals `500m` and `1Ki` equals `1024`. Anything that is not a
 * Kubernetes quantity comes back as it is. Pod hashes depend on this spelling: never change it.
 */
export function quantityValue(value: unknown): unknown {
  const match = typeof value === 'string' || typeof value === 'number' ? quantity.exec(String(value)) : null;
  if (!match) return value;
  const [, sign, whole = '', fraction = '', binary, decimal = '', exponent = 0] = match;

  const scale = binary ? 1024n ** BigInt('KMGTPE'.indexOf(binary) + 1) : 1n;
  const digits = String(BigInt(whole + fraction) * scale);
  const significant = digits.replace(/0+$/, '');
  if (!significant) return '0';
  const power =
    (powersOfTen[decimal] ?? Number(exponent)) - fraction.length + digits.length - significant.length;
  return `${sign === '-' ? '-' : ''}${significant}e${power}`;
}
