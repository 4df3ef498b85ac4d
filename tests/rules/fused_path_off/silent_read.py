from transformers import AutoModel

encoder = AutoModel.from_pretrained("bert", attn_implementation="eager").cuda()
print(encoder(ids, output_attentions=True))  # twin: , output_attentions=True =>
