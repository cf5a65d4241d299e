"""How each family of models marks its thinking, its calls and its answer. To add a family, add a row.

Every row is tried on every reply, as a model's name seldom says what it was trained on. A cell is a regular
expression, in any case, that begins with punctuation or at the start of a line. Where two match, the upper
row wins. What follows a `call` needs no cell: JSON, Python calls, or a name and then its arguments.
"""

from dataclasses import dataclass

Pair = tuple[str, str]
"""What opens something, and what closes it. Either may be empty."""


@dataclass(frozen=True)
class Dialect:
    name: str
    thinking: Pair = ("", "")
    close_suffices: bool = True
    """Whether the end of thinking counts with no start, which a chat template may have written."""
    call: Pair = ("", "")
    separator: str = ""
    """Within a call, what may stand before and after the tool's name."""
    argument: Pair = ("", "")
    """The opening captures `key`, and `text` if the value is surely a string. KEY repeats the key."""
    quote: str = ""
    """Around a string that has no escapes."""
    answer: Pair = ("", "")
    result: str = ""
    """Opens a tool's result, which in a reply is made up."""
    end: str = ""
    """Ends the turn."""
    noise: str = ""
    """Means nothing."""
    special: str = ""
    """What a server turns into one token, wherever in a prompt it stands."""


_NS = r"(?:\w{1,12}[:_]|[|｜]DSML[|｜]\h?)?"  # as in <seed:think>, <longcat_think> and <｜DSML｜invoke>
_CALL_TAG = rf"{_NS}(?:(?:tool|function)_?calls?|tool_use|calls)"
_KEY = r"(?P<key>[\w.$-]{1,80})"

DIALECTS = (
    Dialect(
        "Hermes, Qwen, Granite, Hunyuan, Nemotron, Seed",
        thinking=(rf"<{_NS}think(?:ing)?>", rf"</{_NS}think(?:ing)?>"),
        call=(rf"<{_CALL_TAG}>", rf"</{_CALL_TAG}>"),
        answer=("<(?:response|answer)>", "</(?:response|answer)>"),
        result=rf"<{_NS}(?:tool_response|tool_result|function_results?)>",
        special=rf"</?{_NS}(?:think|tool_?calls?|tool_response)>|</?seed:\w{{1,20}}>|<SPECIAL_\d{{1,4}}>"
        r"|<extra_id_\d{1,3}>",
    ),
    Dialect(
        "Qwen3-Coder",
        call=("<function=", "</function>"),
        argument=(rf'<parameter="?{_KEY}"?>', "</parameter>"),
    ),
    Dialect(
        "Claude, DeepSeek V3.2 and V4, MiniMax M2, Step, MiniCPM",
        call=(rf"<{_NS}(?:invoke|function)\ name=", rf"</{_NS}invoke>"),
        argument=(
            rf'<{_NS}param(?:eter)?\ name="?{_KEY}"?(?:(?P<text>\ string="true")|\ string="false")?>',
            rf"</{_NS}param(?:eter)?>",
        ),
        end=r"\[e~\[",
        special=r"\]~!?b[\[\]]|\[e~\[",
    ),
    Dialect(
        "GLM, LongCat, Ling",
        argument=(rf"<{_NS}arg_key>{_KEY}</{_NS}arg_key>\s*+<{_NS}arg_value>", rf"</{_NS}arg_value>"),
        result=r"<\|observation\|>",
        end=r"<\|(?:user|role_end)\|>",
        special=r"</?(?:role|arg_key|arg_value)>|<[se]op>|\[[gs]?MASK\]",
    ),
    Dialect(
        "DeepSeek R1 and V3, Kimi K2",
        thinking=("◁think▷", "◁/think▷"),
        call=(r"<[|｜]tool[_▁]call[_▁]begin[|｜]>", r"<[|｜]tool[_▁]call[_▁]end[|｜]>"),
        separator=r"function(?=<｜tool[_▁]sep｜>)",
        result=r"<｜tool▁outputs?▁begin｜>",
        end="<｜end▁of▁sentence｜>",
    ),
    Dialect(
        "Kimi K3",
        thinking=(r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),
        call=(r"<\|open\|>call\ tool=", r"<\|close\|>call<\|sep\|>"),
        argument=(
            rf'<\|open\|>argument\ key="{_KEY}"(?:(?P<text>\ type="string")|\ type="\w++")?<\|sep\|>',
            r"<\|close\|>argument<\|sep\|>",
        ),
        answer=(r"<\|open\|>response<\|sep\|>", r"<\|close\|>response<\|sep\|>"),
        end=r"<\|close\|>message<\|sep\|>",
        noise=r"<\|(?:open|close)\|>tools<\|sep\|>",
    ),
    Dialect(
        "gpt-oss",
        thinking=(r"<\|channel\|>analysis<\|message\|>", r"<\|end\|>"),
        close_suffices=False,
        call=(r"(?:<\|start\|>assistant|<\|channel\|>\w{1,12}|\A(?:commentary)?)\h{1,4}to=", r"<\|call\|>"),
        separator=r"<\|channel\|>\w++|json\b|code\b",
        answer=(r"<\|channel\|>final<\|message\|>", ""),
        result=r"<\|start\|>functions\.",
        end=r"<\|(?:end|return)\|>",
        noise=r"<\|start\|>assistant|<\|channel\|>commentary",
    ),
    Dialect(
        "gpt-oss, from a server that drops its tokens",
        thinking=(r"\Aanalysis(?-i:(?=\p{Lu}))", "(?=assistant(?:final|commentary))"),
        close_suffices=False,
        call=(r"assistantcommentary\h{1,4}to=", ""),
        answer=("assistantfinal", ""),
    ),
    Dialect(
        "Gemma",
        thinking=(r"<\|channel>thought", r"<channel\|>"),
        call=(
            r"<\|tool_call>|<start_function_call>|^call:(?=[\w.-]++\{)|^```tool_(?:code|call)\b",
            r"<tool_call\|>|<end_function_call>",
        ),
        separator=r"call:|print\(",
        quote=r'<\|"\|>|<escape>',
        result=r"<\|tool_response>|<start_function_response>|^```tool_outputs?\b",
        end=r"<end_of_turn>|<turn\|>|<eos>",
        special=r"<(?:(?:start|end)_(?:of_turn|of_image|function_\w{1,12})|bos|eos|escape)>",
    ),
    Dialect(
        "Mistral",
        thinking=(r"\[THINK\]", r"\[/THINK\]"),
        call=(r"\[TOOL_CALLS\]", ""),
        separator=r"\[CALL_ID\]\w++|\[ARGS\]",
        result=r"\[TOOL_RESULTS\]",
        end="</s>",
        special=r"</?s>|<</?SYS>>|(?-i:\[/?(?:INST|SYSTEM_PROMPT|TOOL_(?:CALLS|RESULTS|CONTENT)"
        r"|AVAILABLE_TOOLS|THINK|ARGS|CALL_ID)\])",
    ),
    Dialect(
        "Llama, LFM, Phi, Functionary, InternLM",
        call=(
            r"<\|(?:python_tag|python_start|tool_calls?|tool_call_start|action_start)\|>"
            r"|^\[(?=\s{0,20}[\w.]{1,80}+\((?:\w++=|\)))|^functools(?=\[)|^>>>(?=[\w.-]++\n\{)",
            r"<\|/tool_calls?\|>",
        ),
        end=r"<\|(?:eot_id|eom_id|eot|eom|im_end|endoftext|end_of_text)\|>",
    ),
    Dialect(
        "Command",
        thinking=(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
        call=(r'<\|START_ACTION\|>|<cofl:tool_call\ id="[\w-]*+"\ name=', ""),
        argument=(rf'<cofl:value\ name="{_KEY}"(?:\ type="\w++")?>', "</cofl:value>"),
        answer=(r"<\|START_(?:RESPONSE|TEXT)\|>", r"<\|END_(?:RESPONSE|TEXT)\|>"),
        end=r"<\|END_OF_TURN_TOKEN\|>",
    ),
    Dialect(
        "Apertus",
        thinking=(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
        call=(r"<\|tools_prefix\|>", ""),
        end=r"<\|assistant_end\|>",
    ),
    Dialect("Apriel", thinking=("", r"\[BEGIN\ FINAL\ RESPONSE\]"), end=r"\[END\ FINAL\ RESPONSE\]"),
    Dialect(
        "Granite 3.2",
        thinking=(
            r"\AHere\ is\ my\ thought\ process:(?=[\s\S]*?Here\ is\ my\ response:)",
            "Here is my response:",
        ),
        close_suffices=False,
    ),
    Dialect(
        "OpenThinker",
        thinking=(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
        answer=(r"<\|begin_of_solution\|>", r"<\|end_of_solution\|>"),
    ),
    Dialect(
        "EXAONE, MiniMax M3, and markers written as tags",
        thinking=(
            "<(?:thought|reasoning|scratchpad|reflection)>",
            "</(?:thought|reasoning|scratchpad|reflection)>",
        ),
        call=("<action>", "</action(?:_input)?>"),
        separator=r"<(?:tool_)?name>(?![^<]*+</name>\s*+</)|</(?:tool_)?name>|</action>(?=\s*+<action_input>)"
        r"|<(?:action_input|arguments|parameters)>",
        argument=(rf"(?:\]<\]minimax\[>\[)?<{_KEY}>", r"(?:\]<\]minimax\[>\[)?</KEY>"),
        answer=("<final_answer>", "</final_answer>"),
        result="<observation>",
        end=r"\[\|endofturn\|\]",
        noise=r"\]<\]minimax\[>\[|</(?:arguments|parameters)>",
        special=r"\[\|\w{1,20}\|\]|\]<\]\w{1,20}\[>\[",
    ),
    Dialect(
        "Any other",
        noise=r"<[|｜][\w▁]{1,40}[|｜]>",
        special=r"<[|｜][^\s<>]{1,40}>|<[^\s<>]{1,40}[|｜]>",
    ),
)
