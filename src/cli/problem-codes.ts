export const problemCodes: Readonly<Record<string, { readonly meaning: string; readonly fix: string }>> = {};
