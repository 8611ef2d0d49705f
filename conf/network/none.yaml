# Nothing is fine-tuned: `findings` are learnt from the features of the frozen `extractor`.
