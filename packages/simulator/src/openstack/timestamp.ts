let lastStamp = { second: 0, text: '' };

/** Formatted once a second: one request can make a thousand members. */
export function timestamp(): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== lastStamp.second)
    lastStamp = { second, text: new Date(second * 1000).toISOString().replace('.000', '') };
  return lastStamp.text;
}
