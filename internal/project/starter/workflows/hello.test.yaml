- name: greets by name
  workflow: hello
  input: Ann
  expect: { result: "Hello, Ann!" }
