//! Esker's configuration language: parser, module loader and evaluator (internal).
