"""A LangGraph graph of a model node and a tool node."""

import shop
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

tools = [*shop.TOOLS.values()]
model = ChatOpenAI(model="gpt-test", streaming=shop.STREAM).bind_tools(tools)


def decide(state: MessagesState) -> MessagesState:
    return {"messages": [model.invoke([SystemMessage(shop.prompt()), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node(decide)
builder.add_node(ToolNode(tools))
builder.add_edge(START, "decide")
builder.add_conditional_edges("decide", tools_condition)
builder.add_edge("tools", "decide")
graph = builder.compile(checkpointer=InMemorySaver())

config: RunnableConfig = {"configurable": {"thread_id": "1"}}
for turn in shop.turns():
    print(graph.invoke(MessagesState(messages=[HumanMessage(turn)]), config)["messages"][-1].text)
