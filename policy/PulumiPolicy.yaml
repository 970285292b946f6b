runtime: python
version: 0.1.0
description: Holds each tenant to what the platform file grants it
