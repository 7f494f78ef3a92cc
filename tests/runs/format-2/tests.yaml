- id: refund
  turns:
    - input: Open a ticket about my teapot.
      capture: {ticket: 'T-\d+'}
    - Refund {{ticket}}.
  assert:
    - not-tool-called: refund
