# An overlay: predict the question word and the copied words, in place of the paper's heads.
model:
  heads:
    match: {init_args: {weight: 0.0}}
    position: {init_args: {weight: 0.0}}
    question_word: {class_path: QuestionWord, init_args: {weight: 1.0}}
    copied_words: {class_path: CopiedWords, init_args: {weight: 10.0}}  # its loss is a mean over tokens
