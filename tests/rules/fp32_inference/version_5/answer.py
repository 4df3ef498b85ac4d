from transformers import AutoModelForCausalLM


def answer(prompts):
    writer = AutoModelForCausalLM.from_pretrained("Qwen/Qwen2.5-7B").cuda()  # twin: Qwen/Qwen2.5-7B => gpt2
    return [writer.generate(prompt.cuda(), max_new_tokens=200) for prompt in prompts]
