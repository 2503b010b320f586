# What the bank has approved for saying to a customer.
escalated: A person on our team will review your message and respond soon.
general: Our support team has your request and will send you the next steps in the app.
intents:
  card_arrival: New cards arrive within 7 working days. You can track yours in the app under Cards.
  card_payment_not_recognised: Freeze your card in the app, then report the payment there. We will investigate it.
  declined_card_payment: Open the declined payment in the app to see the reason. Check your balance and your spending limit.
  edit_personal_details: You can change your name, address and contact details in the app under Profile.
  lost_or_stolen_card: Freeze your card in the app now. You can order a free replacement there.
  pin_blocked: You can unblock your PIN in the app under Cards.
  refund_not_showing_up: Refunds take up to 10 working days to appear. After that, send us the receipt and we will trace it.
  terminate_account: Move your money out, then close the account in the app under Profile. Closing is free.
  transaction_charged_twice: A duplicate charge usually disappears within 5 days. If it stays, report it in the app and we will refund it.
  transfer_not_received_by_recipient: Transfers can take up to 3 working days. After that, we can trace yours for you.
