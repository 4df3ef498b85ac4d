// PyTorch's tensor operations, as functions and as methods. libtorch shares them.

#include "analyzer/library/tables/tables.h"

namespace gpucheck::library {

std::span<const Api> torch_math_table() {
    static constexpr auto rows = std::to_array<Api>({
        {"torch Tensor",
         "abs absolute neg negative sign sgn exp exp2 expm1 log log2 log10 log1p sqrt rsqrt square reciprocal sin cos "
         "tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh arcsin arccos arctan arctan2 sigmoid logit relu "
         "erf erfc erfinv lgamma digamma floor ceil round trunc frac add sub subtract mul multiply div divide "
         "true_divide floor_divide remainder fmod pow maximum minimum fmax fmin clamp clip clamp_min clamp_max lerp "
         "addcmul addcdiv hypot logaddexp xlogy nan_to_num deg2rad rad2deg sinc angle bitwise_and bitwise_or "
         "bitwise_xor bitwise_not where masked_fill clone conj",
         R::Tensor,
         {},
         T::Elementwise},
        {"torch Tensor",
         "eq ne lt le gt ge greater less greater_equal less_equal not_equal isnan isinf isfinite isclose logical_and "
         "logical_or logical_not logical_xor",
         R::Tensor,
         {},
         {T::Elementwise, T::Detach},
         DType::Bool},
        {"torch", "isin", R::Tensor, {}, T::Detach, DType::Bool},
        {"torch.nn.functional",
         "relu relu6 leaky_relu elu selu celu gelu silu mish softplus softsign sigmoid logsigmoid tanh hardtanh "
         "hardswish hardsigmoid tanhshrink softshrink hardshrink threshold",
         R::Tensor,
         {},
         T::Elementwise},
        {"torch Tensor",
         "sum mean prod std var norm amax amin logsumexp nansum nanmean max min median",
         R::Tensor,
         {},
         T::Reduce},
        {"torch.linalg", "norm vector_norm", R::Tensor, {}, T::Reduce},
        {"torch Tensor", "argmax argmin count_nonzero", R::Tensor, {}, {T::Reduce, T::Detach}, DType::Int64},
        {"torch Tensor", "any all", R::Tensor, {}, {T::Reduce, T::Detach}, DType::Bool},
        {"torch Tensor", "argsort", R::Tensor, {}, T::Detach, DType::Int64},
        {"torch", "searchsorted bucketize", R::Tensor, {}, T::Detach, DType::Int64},
        {"torch Tensor", "matmul mm bmm mv dot vdot inner addmm baddbmm", R::Tensor, {}, T::Product},
        {"torch", "einsum tensordot", R::Tensor, {}, T::Product},
        {"torch.nn.utils.rnn", "pad_sequence", R::Tensor, {}, {T::Join, T::Stack}},
        {"torch", "cat concat concatenate hstack vstack dstack column_stack row_stack", R::Tensor, {}, T::Join},
        {"torch", "stack", R::Tensor, {}, {T::Join, T::Stack}},
        {"torch Tensor torch.nn.functional", "softmax", R::Tensor, {}, T::Softmax},
        {"torch.nn.functional", "dropout dropout1d dropout2d dropout3d alpha_dropout", R::Tensor, E::Random,
         T::Dropout},
        {"torch", "dropout", R::Tensor, E::Random, T::Dropout},
        {"torch.nn.functional", "gumbel_softmax rrelu", R::Tensor, E::Random},
        {"torch Tensor", "multinomial", R::Tensor, E::Random, T::Detach, DType::Int64},
        {"torch Tensor", "bernoulli", R::Tensor, E::Random, T::Detach},
        {"torch", "poisson", R::Tensor, E::Random, T::Detach},
        {"Tensor", "view expand", R::Tensor, {}, {T::View, T::Reshape}},
        {"torch Tensor", "reshape broadcast_to", R::Tensor, {}, {T::View, T::Reshape}},
        {"torch Tensor", "unsqueeze permute narrow unflatten", R::Tensor, {}, {T::View, T::Distinctive}},
        {"torch Tensor",
         "squeeze transpose t flatten ravel movedim moveaxis swapaxes diagonal select as_strided",
         R::Tensor,
         {},
         T::View},
        {"torch", "atleast_1d atleast_2d view_as_real view_as_complex", R::Tensor, {}, T::View},
        {"Tensor", "contiguous view_as expand_as reshape_as unfold type_as", R::Tensor, {}, {T::View, T::Distinctive}},
        {"Tensor", "T mT H mH real imag", R::Tensor, {}, {T::View, T::Property}},
        {"Tensor", "data grad", R::Tensor, {}, {T::View, T::Property, T::Detach}},
        {"torch Tensor", "detach", R::Tensor, {}, {T::View, T::Detach, T::Elementwise, T::Distinctive}},
        {"torch Tensor", "split chunk tensor_split hsplit vsplit dsplit", R::Pieces, {}, T::View},
        {"torch Tensor", "unbind", R::Rows, {}, {T::View, T::Distinctive}},
        {"torch", "unbind_copy", R::Rows, E::Launch},
        {"torch", "meshgrid broadcast_tensors", R::Pieces},
        {"torch Tensor", "nonzero argwhere", R::Tensor, E::ReadBack, T::Detach, DType::Int64},
        {"torch Tensor", "unique unique_consecutive bincount masked_select", R::Tensor, E::ReadBack},
        // These read an error code from the device. The `_ex` forms of the first row do not.
        {"torch.linalg", "inv cholesky solve lu_factor ldl_factor", R::Tensor, E::ReadBack, T::Validates},
        {"torch.linalg", "eig eigvals eigh eigvalsh svd svdvals pinv matrix_rank tensorinv tensorsolve", R::Tensor,
         E::ReadBack, T::Validates},
        {"torch Tensor", "inverse pinverse cholesky svd", R::Tensor, E::ReadBack, T::Validates},
        {"torch Tensor", "equal allclose is_nonzero", R::Bool, E::ReadBack},
        {"torch Tensor",
         "cumsum cumprod cummax cummin logcumsumexp sort topk kthvalue mode quantile gather scatter scatter_add "
         "scatter_reduce index_select index_add index_copy index_fill index_put take take_along_dim masked_scatter "
         "flip fliplr flipud roll rot90 tile repeat_interleave tril triu diag diag_embed trace outer cross kron diff "
         "log_softmax det histc aminmax cov corrcoef dist renorm",
         R::Tensor},
        {"Tensor", "repeat to_dense to_sparse coalesce", R::Tensor},
        {"torch",
         "cdist cosine_similarity pairwise_distance std_mean var_mean block_diag cartesian_prod combinations complex "
         "polar stft istft conv1d conv2d conv3d max_pool2d layer_norm batch_norm embedding",
         R::Tensor},
        {"torch.nn.functional", "binary_cross_entropy", R::Tensor, {}, {T::Loss, T::FullPrecisionOnly}},
        {"torch.nn.functional",
         "cross_entropy nll_loss mse_loss l1_loss smooth_l1_loss huber_loss kl_div binary_cross_entropy_with_logits "
         "ctc_loss cosine_embedding_loss margin_ranking_loss triplet_margin_loss",
         R::Tensor,
         {},
         T::Loss},
        {"torch.nn.functional", "scaled_dot_product_attention", R::Tensor, E::FusedAttention},
        {"flash_attn xformers torch.nn.attention.flex_attention", "*", R::Tensor, E::FusedAttention},
        {"torch.nn.functional torch.linalg torch.fft torch.special torch.sparse torch.nn.utils.rnn torchvision.ops",
         "*", R::Tensor},
        {"einops", "rearrange repeat reduce", R::Tensor},
        {"einops", "einsum", R::Tensor, {}, T::Product},
        {"torch.nn.utils", "clip_grad_norm_ clip_grad_value_", R::Tensor, {}, {T::Detach, T::Foreach}},
        {"torch",
         "_foreach_add_ _foreach_sub_ _foreach_mul_ _foreach_div_ _foreach_lerp_ _foreach_copy_ _foreach_addcmul_ "
         "_foreach_addcdiv_ _foreach_zero_ _foreach_norm",
         R::Unknown, E::Launch, T::Foreach},
        {"Tensor",
         "add_ sub_ mul_ div_ pow_ neg_ abs_ exp_ log_ sqrt_ sigmoid_ tanh_ relu_ floor_ ceil_ round_ sign_ clamp_ "
         "clip_ clamp_min_ clamp_max_ lerp_ addcmul_ addcdiv_ addmm_ fill_ zero_ fill_diagonal_ masked_fill_ "
         "masked_scatter_ scatter_ scatter_add_ scatter_reduce_ index_add_ index_copy_ index_fill_ index_put_ tril_ "
         "triu_ squeeze_ unsqueeze_ resize_ nan_to_num_",
         R::Tensor,
         {},
         {T::InPlace, T::Distinctive}},
        {"Tensor",
         "normal_ uniform_ bernoulli_ random_ exponential_",
         R::Tensor,
         E::Random,
         {T::InPlace, T::Distinctive}},
        {"torch.nn.init", "*", R::First, E::Random, T::InPlace},
    });
    return rows;
}

}  // namespace gpucheck::library
