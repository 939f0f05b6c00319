// The types of sdk.js, which `make sdk` bundles from this source.
export * from "../../../sdk/typescript/src/index.ts";
