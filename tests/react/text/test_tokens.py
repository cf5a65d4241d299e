import pytest

from react.text.tokens import count_tokens, head

# Each text's tokens in SmolLM3's tokenizer (that of Llama 3) and in Qwen's.
COUNTED = {
    "chinese prose": (
        "华东区三月份卖得最好的产品是智能手表，销售额比上个月增长了将近两成。如果下个季度继续保持这"
        "样的势头，我们就需要提前和供应商沟通，增加库存，同时考虑在华南和西南地区开展类似的促销活动"
        "。",
        68,
        52,
    ),
    "chinese chat": (
        "你好，我叫小王，住在杭州。明天想带孩子去西湖边走走，你能帮我看看天气怎么样吗？要是下雨的话"
        "，有没有适合小朋友的室内去处？顺便算一下，三个人坐地铁来回大概要花多少钱。",
        70,
        53,
    ),
    "chinese technical": (
        "该模块负责把模型的回复解析成结构化的调用，并根据参数的类型进行校验。当上下文长度接近上限时"
        "，较早的对话会被压缩成摘要，以免请求被服务器拒绝。",
        54,
        45,
    ),
    "chinese json": (
        '[{"产品": "智能手表", "销售额": 182400.5, "地区": "华东", "月份": "2026-03"}, '
        '{"产品": "无线耳机", "销'
        '售额": 96310, "地区": "华东", "月份": "2026-03"}, {"产品": "电热水壶", "销售额": 40275.25, "地区": '
        '"华东", "月份": "2026-03"}]',
        108,
        114,
    ),
    "english": (
        "The best-selling product in March was the smart watch, whose sales rose by almos"
        "t a fifth. If the trend holds next quarter, we will need to talk to our supplier"
        "s early, raise the stock, and consider similar promotions in the other regions.",
        49,
        49,
    ),
    "json": (
        '[{"id": 1040, "name": "Kettle", "price": 24.99, "in_stock": true, "updated": "20'
        '26-03-01T09:30:00Z"}, {"id": 1041, "name": "Desk lamp", "price": 31.5, "in_stock'
        '": false, "updated": "2026-03-01T09:30:00Z"}, {"id": 1042, "name": "Umbrella", "'
        'price": 12, "in_stock": true, "updated": "2026-03-01T09:30:00Z"}]',
        139,
        170,
    ),
    "code": (
        "def median(values: list[float]) -> float:\n    ordered = sorted(values)\n    middl"
        "e = len(ordered) // 2\n    if len(ordered) % 2 == 1:\n        return ordered[middl"
        "e]\n    return (ordered[middle - 1] + ordered[middle]) / 2\n",
        65,
        65,
    ),
    "russian": (
        "Самым продаваемым товаром в марте стали умные часы, продажи которых выросли почти на пятую часть.",
        29,
        32,
    ),
    "japanese": ("三月に一番売れた商品はスマートウォッチで、売上は先月より二割近く増えました。", 29, 26),
    "korean": ("삼월에 가장 많이 팔린 제품은 스마트 워치이며, 매출은 지난달보다 크게 늘었습니다.", 27, 29),
}


@pytest.mark.parametrize("name", COUNTED)
def test_the_estimate_is_within_a_quarter_of_real_tokenizers(name):
    text, *counts = COUNTED[name]
    assert [count_tokens(text)] * 2 == pytest.approx(counts, rel=0.25)


@pytest.mark.parametrize("name", COUNTED)
@pytest.mark.parametrize("tokens", [0, 1, 20])
def test_head_is_a_start_that_fits_and_wastes_little(name, tokens):
    text = COUNTED[name][0]
    assert text.startswith(kept := head(text, tokens))
    assert tokens * 0.7 - 1 <= count_tokens(kept) <= tokens
