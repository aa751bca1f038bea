"""The default author: a selector picks answers, and a writer and rules of grammar ask about them."""
