variables:
  SERVICES: http://127.0.0.1:9000

workflows:
  chat: chat.js

tasks:
  think:
    url: ${SERVICES}/model
    retries: 3
  look_up_order:
    url: ${SERVICES}/order
    retries: 3
  refund:
    url: ${SERVICES}/refund
    retries: 3
