/** How long the daemon holds the vectors that the page stores and that nobody asked to keep. */

export const TTL = "1h";
export const TTL_IN_WORDS = "an hour";
