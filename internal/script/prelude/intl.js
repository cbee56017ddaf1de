// Intl, and the methods of built-ins that depend on a locale.

export {};
