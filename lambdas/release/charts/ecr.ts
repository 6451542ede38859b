import { ECRClient, GetAuthorizationTokenCommand } from '@aws-sdk/client-ecr';
import { clientConfig } from '../../../shared/aws/config.ts';
import { fetchFailure } from './download.ts';

// The SDK is slow to load, so this file is imported on first use.

/** The function's own sign-in to every ECR registry of a region, already in the form of basic authentication. */
export async function ecrToken(region: string, isFips: boolean): Promise<string> {
  const client = new ECRClient({ ...clientConfig(), region, ...(isFips && { useFipsEndpoint: true }) });
  try {
    const { authorizationData } = await client.send(new GetAuthorizationTokenCommand({}));
    return authorizationData?.[0]?.authorizationToken ?? '';
  } catch (error) {
    const { name, message } = error as Error;
    throw fetchFailure(
      `cannot sign in to ECR (is the repository in chartRepositories?): ${name}: ${message}`,
    );
  } finally {
    client.destroy();
  }
}
