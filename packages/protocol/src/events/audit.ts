export const auditEvents = [] as const;
