import { App } from 'aws-cdk-lib/core';
import { addStack } from './stack.ts';

addStack(new App());
