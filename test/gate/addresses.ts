/** A documentation address, which exists only in the tests' own network namespace. */
export const REMOTE = "192.0.2.10";

export const NAMES = [
  ...["api", "other", "cdn", "registry", "git", "db", "kube", "proxy"].map((name) => `${name}.example.com`),
  "api.github.com",
];

export const HOSTS_FILE = `127.0.0.1 localhost
${REMOTE} ${NAMES.join(" ")} misnamed.example.com
169.254.7.7 linked.example.com
`;
