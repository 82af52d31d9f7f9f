"""The same games without bandshare: no access rules, no validation, no counting and, over MQTT, no recording."""
