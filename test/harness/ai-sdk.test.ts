import * as ai from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { aiSdkSuite } from "./ai-sdk-suite.ts";

aiSdkSuite(ai, MockLanguageModelV3);
