export const chatEvents = [] as const;
