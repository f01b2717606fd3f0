"""Varies the training tiles, since one camera's footage shows few people in one light."""
