# "satay dev --app ." deploys this file on every save, and "satay deploy" does it once.

# The service remembers what was deployed under this name, and deletes a cron or a hook that you take out of the file.
name: PROJECT_NAME

variables:
  HANDLERS: http://127.0.0.1:9000

# Other values for the variables, chosen with --env.
environments:
  production:
    HANDLERS: https://handlers.example.com

# A task is an HTTP endpoint and its retry policy. handler.mjs serves this one.
tasks:
  greet:
    url: ${HANDLERS}/greet
    retries: 20
    timeout: 10s
    backoff: { base: 1s, cap: 10s }

workflows:
  hello: workflows/hello.ts
  greet_all: workflows/greet_all.ts

crons:
  # every_morning:
  #   cron: "0 9 * * *"
  #   timezone: Asia/Singapore
  #   workflow: hello
  #   input: early bird
