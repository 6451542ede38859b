export const secondsAfter = (time: Date | string, seconds: number): Date =>
  new Date(new Date(time).getTime() + seconds * 1000);

export const earliest = (...times: (Date | undefined)[]): Date | undefined =>
  times.filter((time) => time !== undefined).sort((a, b) => a.getTime() - b.getTime())[0];
