/** Holds the path of the webhook's URL, without its slash. */
export const WEBHOOK_SECRET_VARIABLE = 'TOWPATH_WEBHOOK_SECRET';
export const WEBHOOK_SECRET_LENGTH = 48;

export function readWebhookSecret(env = process.env): string {
  const secret = env[WEBHOOK_SECRET_VARIABLE] ?? '';
  if (/^[a-z0-9]+$/i.test(secret) && secret.length >= WEBHOOK_SECRET_LENGTH) return secret;
  throw new Error(`${WEBHOOK_SECRET_VARIABLE} must be at least ${WEBHOOK_SECRET_LENGTH} letters and digits`);
}
