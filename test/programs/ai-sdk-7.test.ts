import { aiSdkSuite } from "../harness/ai-sdk-suite.ts";
import { installed } from "../harness/real-harness.ts";

const ai = await import(installed("ai/dist/index.js"));
const { MockLanguageModelV4 } = await import(installed("ai/dist/test/index.js"));

aiSdkSuite(ai, MockLanguageModelV4);
