from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer

tokenizer = AutoTokenizer.from_pretrained("gpt2")
chats = load_dataset("json").map(lambda rows: tokenizer(rows["text"], padding="max_length"))  # expect: warning
Trainer(AutoModelForCausalLM.from_pretrained("gpt2"), train_dataset=chats).train()
