"""Users with packets to send: their queues, and the rates at which those are served. It knows no particular model."""
