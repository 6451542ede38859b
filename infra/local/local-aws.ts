export const LOOPBACK = '127.0.0.1';

/** The embedded services check no signature, but the SDK will not send a request without one. */
export const localAws = {
  region: 'us-east-1',
  accountId: '000000000000',
  credentials: { accessKeyId: 'local', secretAccessKey: 'local' },
};

/** For the runner's own clients. It overrides what in the user's AWS profile would refuse a local endpoint. */
export const clientConfigFor = (endpoint: string) =>
  ({
    ...localAws,
    endpoint,
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    defaultsMode: 'standard',
  }) as const;

// The SDK's notice that its future releases need a newer Node is for us, not for whoever runs the command.
process.env['AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED'] ??= 'true';
