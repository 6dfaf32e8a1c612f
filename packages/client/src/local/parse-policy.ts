// A module of its own, so that the hook loads the parser and its libraries only when the policy file has changed.
export { parsePolicy } from "#rules";
