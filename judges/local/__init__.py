"""The embedded judge: two small encoders on onnxruntime, and a linear head for each question.

The `meaning` encoder embeds one text, and the `reader` is a cross-encoder for a pair of texts.
weights/MODEL_CARD.md describes the models, their data and their scores.
"""
