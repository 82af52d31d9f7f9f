"""Reads the Python that is to be translated: its functions, syntax trees and classes. It knows nothing of LLVM."""
