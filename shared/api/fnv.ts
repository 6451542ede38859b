/** 32-bit FNV-1a of the text's UTF-8, which Go controllers put in the names of objects. */
export function fnv1a(text: string): number {
  let sum = 0x811c9dc5;
  for (const byte of Buffer.from(text)) sum = Math.imul(sum ^ byte, 0x01000193);
  return sum >>> 0;
}
