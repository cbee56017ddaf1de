variables:
  SERVICES: http://127.0.0.1:9000

hooks:
  stripe:
    workflow: dunning
    scheme: stripe
    secret: ${secret:STRIPE_HOOK}

workflows:
  dunning:
    file: dunning.js
    # One run for each invoice. While it is live, the invoice's other deliveries reach it as events.
    lane: "{body.data.object.id}"
    when_full: join
    on_failure: tell_chat
  tell_chat: tell_chat.js

tasks:
  remind:
    url: ${SERVICES}/mail
    retries: 5
  post_to_chat:
    # Whoever has this URL can post, so its end is a secret.
    url: ${SERVICES}/chat/${secret:CHAT_HOOK}
    retries: 20
