"""The embedded judge: two small encoders on onnxruntime, and a linear head for each question."""
