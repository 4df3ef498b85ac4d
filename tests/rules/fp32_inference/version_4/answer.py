from transformers import AutoModelForCausalLM


def answer(prompts):
    writer = AutoModelForCausalLM.from_pretrained("Qwen/Qwen2.5-7B").cuda()  # expect: warning
    return [writer.generate(prompt.cuda(), max_new_tokens=200) for prompt in prompts]
