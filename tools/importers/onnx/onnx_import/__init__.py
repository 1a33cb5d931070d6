"""Turns an ONNX model into the graph JSON that npurules compiles. Start reading at model.py."""
