"""Where results go: text formats, annotated video, pages and MQTT."""
