/** The folder of internal/script/libraries that this source builds, and whose files it reads. */
export const EDITION = "intl1";
