export default async function ({ tenant, words }, { tasks, map }) {
  const translate = (word, options) => tasks.translate_word(word, { ...options, lane: tenant });
  return map(translate, words, { key: (word) => word });
}
