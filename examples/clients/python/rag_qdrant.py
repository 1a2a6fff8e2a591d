"""A LangGraph agent that searches the shop's policies in a Qdrant index, which it builds from ./policies at start."""

from pathlib import Path

import shop
from langchain_core.documents import Document
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import create_retriever_tool
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from langchain_qdrant import QdrantVectorStore
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

# The check of a text's length would download a tokenizer.
embeddings = OpenAIEmbeddings(model="embed-test", check_embedding_ctx_length=False)
policies = [Document(path.read_text()) for path in sorted(Path("policies").iterdir())]
index = QdrantVectorStore.from_documents(policies, embeddings, location=":memory:", collection_name="policies")
search = create_retriever_tool(index.as_retriever(search_kwargs={"k": 1}), "search_policies", "Search the policies.")

tools = ToolNode([search, shop.TOOLS["refund"]])
model = ChatOpenAI(model="gpt-test").bind_tools(list(tools.tools_by_name.values()))


def decide(state: MessagesState) -> MessagesState:
    return {"messages": [model.invoke([SystemMessage(shop.prompt()), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node(decide)
builder.add_node(tools)
builder.add_edge(START, "decide")
builder.add_conditional_edges("decide", tools_condition)
builder.add_edge("tools", "decide")
graph = builder.compile()

for turn in shop.turns():
    print(graph.invoke(MessagesState(messages=[HumanMessage(turn)]))["messages"][-1].text)
