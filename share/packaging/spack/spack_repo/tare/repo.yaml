repo:
  namespace: tare
  api: v2.0
