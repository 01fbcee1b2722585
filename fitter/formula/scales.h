/* The structural formula's numbers. A form holds their values, and a file that lacks one has 0:
 * a new term must then have no weight, so that older files keep their figures. Their order goes
 * into the digests of released files. Only retired.c reads those that are marked retired. */
#pragma once

/* X(name, meaning) */
#define GENERATION_SCALES(X)                                                                       \
    X(read_overhead, "bytes read for each byte of weights")                                        \
    X(fastest_read_gbs, "what one token's small kernels could read from endlessly fast memory")    \
    X(weight_flops, "operations to unpack and multiply one Q4_K weight")                           \
    X(cpu_flop_share, "a processor's time for one of them in 8-bit integers, against floats")      \
    X(row_flops, "operations to start and end a matrix row on a processor")                        \
    X(layer_us, "starting a layer")                                                                \
    X(layer_idle_mb, "retired: as ramp_mb, within the term for starting a layer")                  \
    X(routing_us, "routing in a MoE layer")                                                        \
    X(expert_idle_mb, "what a GPU could have read while an expert's kernels fill and drain")       \
    X(recurrent_us, "a recurrent layer")                                                           \
    X(recurrent_bytes, "retired: what a recurrent layer reads for each unit of width")             \
    X(step_us, "ending a step")                                                                    \
    X(logit_us, "handing one logit to the host")                                                   \
    X(attention_cost, "attention's time, against its arithmetic at the peak rate")                 \
    X(scores_cost, "the same for the scores without flash attention")                              \
    X(ramp_mb, "what a GPU could have read while a layer's kernels fill and drain")                \
    X(barrier_us, "a layer's waiting, for each of a processor's threads")                          \
    X(state_passes, "how often a step moves a recurrent state")                                    \
    X(usual_state_bytes,                                                                           \
      "that state, for a layer and a unit of width, where the shape does not tell")                \
    X(cache_unpack_bytes, "traffic to unpack a quantised cache, for each of its bytes in f16")     \
    X(cache_unpack_flops, "operations, likewise")                                                  \
    X(cpu_pair_cost, "what a processor adds to attention_cost, times the head's size")             \
    X(cpu_quantised_attention, "a processor's time for a quantised cache, against f16")            \
    X(most_bandwidth_share, "of a device's bandwidth, the most that a figure or a span may use")

#define PREFILL_SCALES(X)                                                                          \
    X(prefill_flops, "operations for a weight and a token")                                        \
    X(prefill_expert_flops, "the same for an expert's weight")                                     \
    X(expert_rereads, "how often a micro-batch reads each expert that it chose")                   \
    X(tile_padding, "tokens with which a GPU pads each chosen expert")                             \
    X(logits_every, "tokens between two runs of the output layer")                                 \
    X(unpack_flops, "operations to unpack a weight for a processor's matrix library")              \
    X(activation_bytes, "traffic for a token, a layer and a unit of width")                        \
    X(activation_flops, "vector operations for a weight and a token")                              \
    X(prefill_layer_us, "starting a layer for a micro-batch")                                      \
    X(routing_bytes, "traffic for a token, a chosen expert and a unit of width")                   \
    X(recurrent_flops, "operations of a recurrent layer for a unit of width")                      \
    X(pair_bytes, "traffic for a head and a pair of tokens")                                       \
    X(prefill_attention_cost, "attention's time, against its arithmetic at the peak rate")         \
    X(score_bytes, "further traffic for a head and a pair without flash attention")                \
    X(copied_from_batch, "the least prompt for which weights in RAM are copied to the card")       \
    X(bus_gbs, "that copy's rate: PCIe 4.0 x16 in practice")                                       \
    X(slow_bus_gbs, "retired: bus_gbs at the span's bottom")                                       \
    X(fast_bus_gbs, "retired: the same at its top")                                                \
    X(prefill_barrier_us, "a layer's waiting in a micro-batch, for each of a processor's threads") \
    X(prompt_us, "starting and ending a prompt")                                                   \
    X(input_us, "handing a token to the device")                                                   \
    X(prefill_unpack_cost, "unpacking a quantised cache, against attention's arithmetic")          \
    X(cpu_quantised_prefill, "a processor's time for attention over such a cache, against f16")    \
    X(other_ubatch, "the micro-batch of MLX and vLLM")                                             \
    X(most_peaks, "of a GPU's f16 tensor FLOPS, the most that a figure or a span may use")

#define DRAFT_SCALES(X)                                                                            \
    X(code_chance, "that a head's next token is accepted in code, by public MTP results")          \
    X(prose_chance, "the same in prose")                                                           \
    X(mixed_chance, "the same in mixed text, or where the text is not known")                      \
    X(draft_misses, "a draft model's chance is a head's to this power")                            \
    X(gated_draft, "a gate makes a longer draft act as one of this length")                        \
    X(verify_flops, "operations for a weight and each drafted token, by public MTP results")       \
    X(apple_verify_flops, "the same on Apple's GPUs, which gain little from a few tokens at once") \
    X(draft_us, "sampling a drafted token and handing it back")                                    \
    X(drafter_prefill, "the share that a drafter adds to a prefill, beside its weights")

#define REQUEST_SCALES(X)                                                                          \
    X(batch_layer_us, "starting a layer for several requests")                                     \
    X(request_spread,                                                                              \
      "requests choose as many experts as this power of their number would at random")             \
    X(most_vector_requests, "more than these are multiplied as tiles")                             \
    X(request_flops, "operations for a weight and each further request")                           \
    X(request_logit_us, "handing one logit of a further request to the host")                      \
    X(metal_request_flops, "what llama.cpp adds to that on Metal")                                 \
    X(cpu_request_flops, "the same on a processor")                                                \
    X(cpu_request_cost, "its time there against a token of prefill, until it is measured")         \
    X(layer_tile, "the least tokens in a layer's tile")                                            \
    X(expert_tile, "the tokens in an expert's")                                                    \
    X(tile_flops, "operations for a weight and a token of a tile")

#define HOST_SCALES(X)                                                                             \
    X(host_read_overhead, "bytes read from RAM for each byte of weights there")                    \
    X(host_gb_ms, "what a GB from there takes, however fast the RAM is")                           \
    X(spill_extra, "how much longer all that takes where the engine chose what to move")           \
    X(host_weight_flops, "operations for a Q4_K weight there")                                     \
    X(host_expert_extra, "how much longer an expert's weight takes there than a layer's")          \
    X(host_cache_cost, "the time for a cache there, against reading it")                           \
    X(handover_us, "sending a layer's tokens to its experts in RAM, and back")                     \
    X(host_layer_us, "starting a layer on the processor")                                          \
    X(usual_host_gbs, "the RAM's bandwidth beside a card of the middle year")                      \
    X(ram_doubling_years, "how that grows with the card's year")                                   \
    X(bus_doubling_years, "the same for the bus")                                                  \
    X(laptop_bus_share, "a laptop's lanes, against a desktop's")                                   \
    X(prompt_spread, "as request_spread, for the experts that a prompt has copied")

#define CARD_SCALES(X)                                                                             \
    X(card_us, "handing a step to the next card")                                                  \
    X(reduce_us, "summing two cards' results")                                                     \
    X(link_gbs, "the rate between cards")                                                          \
    X(pipeline_power, "a pipeline reaches this power of a perfect one's gain")

#define GRAPH_SCALES(X)                                                                            \
    X(graph_layer_us, "a layer's small kernels in vLLM and SGLang, once for a step")               \
    X(graph_routing_us, "routing in a MoE layer, likewise")                                        \
    X(graph_step_us, "scheduling a step")                                                          \
    X(graph_prompt_us, "starting and ending a prompt")                                             \
    X(graph_request_us, "what each request adds to a layer")                                       \
    X(graph_flops, "operations for a weight and a token")                                          \
    X(graph_attention_cost, "attention's time, against its arithmetic at the peak rate")           \
    X(graph_state_passes, "how often a step moves a recurrent state")                              \
    X(graph_recurrent_bytes,                                                                       \
      "traffic for a prompt's token, a recurrent layer and a unit of width")                       \
    X(own_link_gbs, "the rate between cards that have a link of their own")                        \
    X(own_link_us, "summing two such cards' results")                                              \
    X(bus_link_us, "the same over the bus")                                                        \
    X(quantised_below_bits, "safetensors with fewer bits a weight are quantised")

#define DEVICE_SCALES(X)                                                                           \
    X(card_vector, "f32 over f16 FLOPS of a card of unknown generation")                           \
    X(card_matrix, "its tensor cores' over f16 FLOPS")                                             \
    X(apple_core_tflops, "of a GPU core of unknown Apple silicon")                                 \
    X(core_tflops, "of a processor's core")                                                        \
    X(core_gbs, "what one core can read")                                                          \
    X(slow_core_share, "what an efficiency core adds, against a fast one")                         \
    X(least_cores, "fewer cores share what this many would read")                                  \
    X(thread_scaling, "arithmetic grows with this power of the threads")                           \
    X(usual_cpu_gbs, "the bandwidth of a processor that states none")                              \
    X(usual_unified_gbs, "the same of unified memory")                                             \
    X(usual_card_gbs, "the same of a card")                                                        \
    X(cpu_gbs_per_tflops, "gives a processor's FLOPS where they are unknown")                      \
    X(most_guessed_cpu_tflops, "the limit of that guess")                                          \
    X(card_gbs_per_tflops, "gives a GPU's FLOPS where they are unknown")                           \
    X(thread_gbs, "what a thread reads while others are idle")                                     \
    X(measured_gbs_ratio, "how far two measurements of one RAM's bandwidth differ")                \
    X(lean_build, "from this build on, llama-server keeps no logits for a whole micro-batch")

#define MODEL_SCALES(X)                                                                            \
    X(anchor_params, "the model from which unknown shapes are scaled")                             \
    X(anchor_width, "its width")                                                                   \
    X(anchor_layers, "its layers")                                                                 \
    X(width_power, "width grows with this power of the active parameters")                         \
    X(moe_width_share, "the share of a MoE's active parameters that counts for its width")         \
    X(usual_shared_share, "of a MoE's parameters, those that are no expert")                       \
    X(usual_used_share, "of its experts, those that a token uses")                                 \
    X(active_expert_share, "of its active parameters, those that are experts")                     \
    X(usual_experts_used, "experts for a token")                                                   \
    X(usual_vocab, "words")                                                                        \
    X(usual_head_dim, "a head's size")                                                             \
    X(usual_kv_heads, "key and value heads")                                                       \
    X(tied_below_params, "smaller models share their embedding with the output layer")             \
    X(dynamic_share, "how far unsloth's mixes raise what is no expert towards 8 bits")

#define SLOPE_SCALES(X)                                                                            \
    X(todays_build, "builds of llama.cpp from this one on count as today's")                       \
    X(usual_year, "of a device that states none")                                                  \
    X(middle_year, "where the slope of the year is 0")                                             \
    X(middle_width, "where the slope of the width is 0")                                           \
    X(middle_flops_per_byte, "retired: where that slope is 0")                                     \
    X(reach_tokens, "past this many, the context outgrows a device's caches")                      \
    X(repeat_sd, "how far a machine's fresh starts scatter, until its own repeats tell")           \
    X(misfit_sd, "for shared effects, a machine's generation is known no better than this")        \
    X(assumed_span, "in standard deviations, where none was validated")                            \
    X(small_sd, "retired: the most that a device's own scatter multiplies")                        \
    X(first_builds, "builds after which a new architecture's delay has fallen to 1/e")             \
    X(cached_mb, "the size at which a processor's caches help 1/e as much as they can")

/* Forms 1 and 2 do not state the next four lists, and have form 3's values for them. */
#define RANGE_SCALES(X)                                                                            \
    X(lag_at_first_build, "the slope of the oldest build")                                         \
    X(first_year, "older devices count as of this year")                                           \
    X(last_year, "newer ones count as of this")                                                    \
    X(years_a_step, "years for which the year's slope grows by 1")                                 \
    X(first_host_year, "hosts of older cards count as of this year")                               \
    X(last_host_year, "those of newer ones count as of this")                                      \
    X(least_width, "narrower models count as this wide")                                           \
    X(most_width, "wider ones count as this wide")                                                 \
    X(middle_cores, "where the slope of the cores is 0")                                           \
    X(most_cores, "more count as this many")                                                       \
    X(middle_head_group, "where the slope of the heads for each key is 0")                         \
    X(most_head_group, "more count as this many")                                                  \
    X(least_head_dim, "smaller heads count as this large")                                         \
    X(most_head_dim, "larger ones count as this large")                                            \
    X(least_batch, "smaller micro-batches count as this large")                                    \
    X(most_batch, "larger ones count as this large")                                               \
    X(least_footprint_gb,                                                                          \
      "from this size on, a processor's caches no longer hold the page tables")                    \
    X(most_footprint_gb, "larger files count as this large")                                       \
    X(most_reach, "the longest context that counts, as a multiple of reach_tokens")                \
    X(free_bytes, "of a token's reading, what a processor's caches may hold")                      \
    X(measured_excess, "how far a measured machine may pass most_bandwidth_share")

#define GUESS_SCALES(X)                                                                            \
    X(most_expert_share, "of a MoE's active share, the most that its experts' share can be")       \
    X(most_vocab_share, "of the active parameters, the most for a guessed vocabulary")             \
    X(most_output_share, "of the active parameters, the most for the output layer")                \
    X(most_output_bytes, "of the file, the most for the output layer")                             \
    X(hybrid_attention, "the share of a hybrid Qwen's layers that attend")                         \
    X(nemotron_attention, "the same of a Nemotron-H")                                              \
    X(compressed_head_dim, "the head's size that stands for DeepSeek V4's compressed cache")       \
    X(type_tolerance, "how far a type's bits may pass a file's, and it still be the main one")     \
    X(least_blend, "a smaller share of a second type is none")                                     \
    X(least_own_output_bits, "from these bits on, the output layer has the file's main type")      \
    X(most_dynamic_ratio, "the most bits of what is no expert in such a mix, against the mean")

#define SCREENING_SCALES(X)                                                                        \
    X(least_outlier, "a row that is off by a smaller factor is never far outside its span")        \
    X(outlier_spans, "nor is one within so many times its span")                                   \
    X(peer_outlier,                                                                                \
      "a row that is so far from its machine's others is a fault, whatever the span")              \
    X(agreement, "rows agree if they are off by the same factor, give or take this one")           \
    X(most_gpu_peaks, "a GPU's row that computes more than so many times its peak is impossible")  \
    X(most_cpu_peaks, "the same of a processor")

#define FIT_SCALES(X)                                                                              \
    X(noise_freedom, "degrees of freedom of a point's Student-t noise")                            \
    X(effect_freedom, "the same of a machine's effects")                                           \
    X(start_freedom, "how many effects a component's starting value counts as")                    \
    X(repeat_freedom, "how many repeats repeat_sd counts as")                                      \
    X(repeat_span, "in standard deviations, the span of a machine's further scatter")              \
    X(sweep_power, "the noise of one file's points grows with this power of their number")         \
    X(first_noise, "the noise in the first steps, while all points are far off")                   \
    X(longest_step, "the most that a step changes an effect")                                      \
    X(step_share, "the share of a step that is taken while shared effects are fitted")             \
    X(most_steps, "the solver gives up after so many")                                             \
    X(tolerance, "it ends once a step moves the fitted times by less, in the root mean square")    \
    X(component_tolerance, "and changes no variance component by more than this share")            \
    X(least_free_sd, "a machine's fit holds the shared effects that are known better than this")   \
    X(folds, "into which the validation deals the contributors")                                   \
    X(least_contributors, "with fewer, it leaves out devices instead")                             \
    X(tail_share, "of the errors, the share that lies beyond each end of a span")                  \
    X(span_freedom, "how many left-out contributors the usual span counts as")                     \
    X(resamples, "of the contributors, for an error's interval")

#define LATER_SCALES(X) RANGE_SCALES(X) GUESS_SCALES(X) SCREENING_SCALES(X) FIT_SCALES(X)

#define SCALES(X)                                                                                  \
    GENERATION_SCALES(X)                                                                           \
    PREFILL_SCALES(X)                                                                              \
    REQUEST_SCALES(X)                                                                              \
    GRAPH_SCALES(X)                                                                                \
    DRAFT_SCALES(X)                                                                                \
    HOST_SCALES(X) CARD_SCALES(X) DEVICE_SCALES(X) MODEL_SCALES(X) SLOPE_SCALES(X) LATER_SCALES(X)

#define SCALE_MEMBER(name, meaning) double name;

typedef struct {
    SCALES(SCALE_MEMBER)
} Scales;
